# Runs Frozen Bubble unchanged, and keeps in a file the call stack from which it last asked for input.
my $report = shift @ARGV;
my $last = '';
require SDL::Events;
for my $name (qw(poll_event wait_event)) {
    my $original = \&{"SDL::Events::$name"};
    *{"SDL::Events::$name"} = sub {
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
