# A real X program that writes down its input, as witness.html does in a browser.
# Its corner turns another colour at every press. Arguments: the log file, then a geometry or nothing.
lassign $argv path geometry
set log [open $path a]
fconfigure $log -encoding utf-8 -buffering line
proc note {args} { puts $::log [join $args " "] }

wm title . witness
if {$geometry eq ""} { wm attributes . -fullscreen 1 } else { wm geometry . $geometry }
pack [canvas .c -background #204060 -highlightthickness 0] -fill both -expand 1
.c create rectangle 123 77 124 78 -fill #ff00ff -width 0
.c create rectangle 0 0 20 20 -fill #000000 -width 0 -tags lamp
bind all <Tab> {}
bind all <<NextWindow>> {}

set presses 0
proc flash {} {
    .c itemconfigure lamp -fill [format #%02x0000 [expr {[incr ::presses] % 256}]]
    update idletasks
}
proc modifiers {state} {
    set names -
    foreach {bit name} {4 Control 1 Shift 8 Alt} { if {$state & $bit} { append names $name } }
    return $names
}
array set buttons {1 left 2 middle 3 right}
array set keys {Return Enter BackSpace Backspace Left ArrowLeft Next PageDown space Space
    Control_L Control Shift_L Shift Alt_L Alt}
proc key {name} { expr {[info exists ::keys($name)] ? $::keys($name) : $name} }

proc button {edge number x y state time} {
    if {$number <= 3} {
        if {$edge eq "down"} flash
        note $edge $::buttons($number) $x $y [modifiers $state] $time
    } elseif {$edge eq "down"} {
        # Tk reports a sideways wheel as a vertical one with Shift.
        set step [expr {$number == 5 ? 120 : -120}]
        note wheel {*}[expr {$state & 1 ? "$step 0" : "0 $step"}] $x $y
    }
}
proc keydown {name text state time} {
    flash
    note keydown [key $name] [modifiers $state] $time
    if {$text ne "" && !($state & 4)} {
        note text [binary encode hex [encoding convertto utf-8 [string map {\r \n} $text]]]
    }
}
bind .c <Motion> {note move %x %y}
bind .c <ButtonPress> {button down %b %x %y %s %t}
bind .c <ButtonRelease> {button up %b %x %y %s %t}
bind . <KeyPress> {keydown %K %A %s %t}
bind . <KeyRelease> {note keyup [key %K] [modifiers %s] %t}
update
note ready
