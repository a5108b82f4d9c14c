# Tries each KIND=TARGET argument, and prints "open" or "closed" for it.
use IO::Socket::INET;
use IO::Socket::UNIX;

my %tries = (
    file     => sub { open(my $file, "<", shift) or return; defined <$file> },
    write    => sub { open(my $file, ">", shift) },
    variable => sub { exists $ENV{ +shift } },
    process  => sub { -e "/proc/" . shift },
    port     => sub { IO::Socket::INET->new("127.0.0.1:" . shift) },
    socket   => sub { IO::Socket::UNIX->new(shift) },
    abstract => sub { IO::Socket::UNIX->new("\0" . shift) },
);
for (@ARGV) {
    my ($kind, $target) = split /=/, $_, 2;
    print $tries{$kind}->($target) ? "open\n" : "closed\n";
}
