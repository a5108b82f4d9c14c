# What bench_native.py plays. Arguments: a scene, a sprite, and "click" or "animate".
# The sprite moves elsewhere when it is clicked, or about 60 times a second.
lassign $argv scene sprite mode
wm attributes . -fullscreen 1
pack [canvas .c -highlightthickness 0] -fill both -expand 1
.c create image 0 0 -anchor nw -image [image create photo -file $scene]
.c create image 600 300 -anchor nw -image [image create photo -file $sprite] -tags target

expr {srand(1)}
proc jump {} {
    lassign [.c coords target] x y
    .c coords target [expr {int($x + 100 + rand() * 1000) % 1200}] [expr {int(rand() * 680)}]
}
proc animate {} { after 16 animate; jump }
if {$mode eq "animate"} animate
.c bind target <ButtonPress-1> { jump; puts hit; flush stdout }
