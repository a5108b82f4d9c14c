"""opnb's macro JSON, described for a model in far fewer tokens than its JSON Schema would take."""

STEPS = """\
Each step is {"do": KIND, ...fields}. Times are seconds.
TARGET: a map label; {"is":"text","phrase":"Save"} for any caption on the screen; [x,y]; or \
{"label": a map label or such a caption object, nth, near|right_of|left_of|above|below: TARGET, \
region, cell: [row,col] from 0, \
offset}. It is sought afresh at each step, for up to timeout=10. Two equal captions fail the step.
REGION: [x,y,w,h] or a label. TEXT: a string, a number or {"secret": NAME}.
Actions: click {target, button, clicks, keys, tooltip: COND}; move {target}; drag {start, end, duration}; \
scroll {target, dx, dy} in pixels; type_text {text}, where \\n is Enter and \\t is Tab; \
press {keys: "ctrl+a"}; hold {keys, seconds}; key_down, key_up {keys}; move_by {dx, dy}; \
answer {text, accept} for a browser's dialog. Each may add verify: COND, within, retries.
Forms, which check themselves: fill {caption, value}; check {caption, on}; choose {caption, option}; \
scroll_to {target, region}. menu {path: ["File","New"]} checks only that it reached the item.
Flow: sleep {seconds}; wait {condition, timeout=30, required=true}; expect {condition}, at once; \
when {condition, steps, otherwise}, which looks once and does not wait; \
first_of {branches: [{condition, steps}], timeout}; \
repeat {steps, times, until: COND}, where until is tested BEFORE each pass, and using up times before it \
holds is a failure; hold_until {keys, until}; go_to {scene}; macro {steps, watch}; yield_to_planner {reason}.
read {name, measure: "text"|"number" with region, or "count" with label} \
puts a value in the result's values. \
{"param": NAME, "default": ...} stands for such a value or for one of params, in any field.
COND is {"is": KIND, ...}: visible, gone {label, region}; text {phrase, region, exact, new}; \
compare {measure: "count"|"gained" with label, or "number" with region; op: ">="; value}; \
changed {region}; stable {region, seconds}; in_scene {scene}; all_of, any_of {conditions}; not {condition}. \
gained, changed and new compare with the moment before the last action, or in until with the loop's start."""

WATCH = """\
Tested all through the run. With steps: [{condition, steps, name}] takes those steps and carries on; add \
"then": "yield" to hand back. With ops: [{label, cond}] hands back."""

OPS = """\
Operator's smaller language, in place of steps. Each is {"op": NAME, ...}: click_target {label, index}; \
click_xy {x, y}; drag_xy {x1, y1, x2, y2}; type {text}; key {key}; scroll {x, y, direction, amount}; \
wait_ms {ms}; wait_until, assert {cond}; repeat {ops, until, max}; yield_to_planner. Prefer steps."""
