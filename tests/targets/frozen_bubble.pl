# Runs Frozen Bubble unchanged, and keeps in a file the call stack from which it last asked for input,
# or began the transition that draws a level.
my $report = shift @ARGV;
my $last = '';
require SDL::Events;
require Games::FrozenBubble::CStuff;
for my $name (qw(SDL::Events::poll_event SDL::Events::wait_event Games::FrozenBubble::CStuff::effect)) {
    my $original = \&$name;
    *$name = sub {
        my @stack;
        while (my @call = caller(1 + @stack)) { push @stack, $call[3] }
        if ("@stack" ne $last) {
            open my $file, '>', "$report.new" or die $!;
            print $file $last = "@stack";
            close $file;
            rename "$report.new", $report;
        }
        goto &$original;
    };
}
do '/usr/games/frozen-bubble';
die $@ if $@;
