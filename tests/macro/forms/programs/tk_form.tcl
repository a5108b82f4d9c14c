# Shows a form in Tk. toolkits.py describes its arguments and files. The dark form has the classic widgets,
# and the light one the themed widgets.
lassign $argv folder layout theme zoom
foreach name [font names] { font configure $name -size [expr {round(-13 * $zoom)}] }
if {$theme eq "dark"} { tk_setPalette background #333333 foreground #eeeeee selectColor #222222 }
set set [expr {$theme eq "dark" ? "" : "ttk::"}]
set beside [expr {$layout in {left right}}]
set chosen {}
wm geometry . +20+10
. configure -menu [menu .bar]
set menus() .bar
pack [${set}frame .f] -ipadx 8 -ipady 8

set file [open $folder/form]
fconfigure $file -encoding utf-8
set form [read -nonewline $file]
foreach line [split $form \n] {
    lassign [split $line \t] kind caption value options enabled row column captioned
    set options [split $options |]
    set state [expr {$enabled ? "normal" : "disabled"}]
    set w .f.w[incr n]
    if {$kind eq "menu"} {
        regexp {^(?:(.*)>)?(.*)$} $caption -> parent name
        if {[string first "\t$caption>" $form] >= 0} {
            set menus($caption) [menu $menus($parent).m$n -tearoff 0]
            $menus($parent) add cascade -label $name -underline 0 -menu $menus($caption)
        } else {
            $menus($parent) add command -label $name -underline 0 -state $state -command [list lappend chosen $caption]
        }
        continue
    }
    set v($n) $value
    set readers($caption) [list set ::v($n)]
    switch $kind {
        text { ${set}entry $w -textvariable v($n) -state $state }
        password { ${set}entry $w -textvariable v($n) -show * }
        spin { ${set}spinbox $w -from 0 -to 500 -textvariable v($n) }
        check { ${set}checkbutton $w -text $caption -underline 0 -variable v($n) -state $state }
        switch { ${set}checkbutton $w -variable v($n) }
        area {
            text $w -width 24 -height 4
            $w insert end $value
            set readers($caption) [list $w get 1.0 end-1c]
        }
        radio {
            ${set}frame $w
            foreach each $options {
                pack [${set}radiobutton $w.r[incr r] -text $each -value $each -variable v($n)] -side left -padx 3
            }
        }
        list {
            listbox $w -height 6 -exportselection 0
            $w insert end {*}$options
            $w selection set [lsearch -exact $options $value]
            set readers($caption) "$w get \[$w curselection\]"
        }
        combo {
            if {$set eq "" && [llength $options] < 10} {
                tk_optionMenu $w v($n) {*}$options
            } else {
                ttk::combobox $w -values $options -textvariable v($n) -state [expr {$set eq "" ? "normal" : "readonly"}]
            }
        }
    }
    if {$captioned} {
        ${set}label $w-caption -text $caption[string repeat : $beside] -underline 0
        grid $w-caption -row [expr {2 * $row}] -column [expr {2 * $column}] -padx 6 \
            -sticky [expr {$layout eq "right" ? "e" : "w"}]
    }
    grid $w -row [expr {2 * $row + !$beside}] -column [expr {2 * $column + $beside}] -padx 6 -pady 3 -sticky we
    if {$kind in {check switch}} { grid $w -sticky w }
}

proc report {} {
    set file [open $::folder/next w]
    fconfigure $file -encoding utf-8
    foreach {caption reader} [array get ::readers] { puts $file $caption\t[string map {\n \\n} [eval $reader]] }
    puts $file menu\t[join $::chosen |]
    close $file
    file rename -force $::folder/next $::folder/state
    after 100 report
}
report
