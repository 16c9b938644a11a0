{# A fragment shader for an 8×8 target, whose discard stands in the named place.

   The calling case writes one step, such as a store. A fragment takes it four times, with `slot` going
   from 0 to 3. The pixels that quads.txt marks discard between slots 1 and 2. Slots 0 and 3 lie outside
   the place. If `returns` names a type, the shader returns the case's private variable `result`.

   Every loop is counted, so helpers finish. In the places up to `twice`, every step is in uniform control flow. #}
{% macro fragment(place, returns="", attributes="") %}
@group(1) @binding(0) var<uniform> zero: u32;  // No compiler knows that it is.
var<private> xy: vec2f;
var<private> pixel: u32;
var<private> doomed: bool;

{% set leave = "return result;" if returns else "return;" %}
{% set begin %}
@fragment {{ attributes }}
fn main(@builtin(position) at: vec4f){% if returns %} -> {{ returns }}{% endif %} {
    xy = floor(at.xy);
    let spot = vec2u(xy) % 8;  // A helper beyond the edge stays in bounds.
    pixel = spot.y * 8 + spot.x;
    let quad = spot.y / 2 * 4 + spot.x / 2;
    doomed = ((quad >> (spot.y % 2 * 2 + spot.x % 2)) & 1) != zero;
    {{ caller("0u") }}
{% endset %}
{% set end %}
    {{ caller("3u") }}
    {{ leave }}
}
{% endset %}
{% set before = caller("1u") %}
{% set after = caller("2u") %}
{% set in_turn = caller("(1 + turn)") %}
{% set two_turns = "for (var turn = 0u; turn < 2 + zero; turn++)" %}
{% set next_turn = "turn++; break if turn == 2 + zero;" %}
{% set drop_if = "fn drop_if(fatal: bool) -> u32 { if fatal { discard; } return 1 + zero; }" %}

{% if place == "branch" %}
{{ begin }}
    {{ before }}
    if doomed { discard; }
    {{ after }}
{{ end }}

{% elif place == "nested_branch" %}
{{ begin }}
    if zero == 0 {
        {{ before }}
        if zero < 5 { if !doomed {} else { discard; } }
        {{ after }}
    }
{{ end }}

{% elif place == "switch" %}
{{ begin }}
    switch zero {
        case 0, 7: {
            {{ before }}
            if doomed { discard; }
            {{ after }}
        }
        case 1: { discard; }
        default: {}
    }
{{ end }}

{% elif place == "loop" %}
{{ begin }}
    {{ two_turns }} {
        if doomed & (turn == 1) { discard; }
        {{ in_turn }}
    }
{{ end }}

{% elif place == "loop_end" %}
{{ begin }}
    {{ two_turns }} {
        {{ in_turn }}
        if doomed { discard; }
    }
{{ end }}

{% elif place == "nested_loop" %}
{{ begin }}
    {{ two_turns }} {
        for (var inner = 0u; inner < 3 + zero; inner++) {
            if doomed & (turn == 1) & (inner == 1) { discard; }
            if inner == 2 { {{ in_turn }} }
        }
    }
{{ end }}

{% elif place == "continuing" %}
{{ begin }}
    var turn = 0u;
    loop {
        continuing {
            if doomed & (turn == 1) { discard; }
            {{ in_turn }}
            {{ next_turn }}
        }
    }
{{ end }}

{% elif place == "body_then_continuing" %}
{{ begin }}
    var turn = 0u;
    loop {
        if doomed & (turn == 1) { discard; }
        continuing {
            {{ in_turn }}
            {{ next_turn }}
        }
    }
{{ end }}

{% elif place == "continuing_then_body" %}
{{ begin }}
    var turn = 0u;
    loop {
        {{ in_turn }}
        continuing {
            if doomed & (turn == 0) { discard; }
            {{ next_turn }}
        }
    }
{{ end }}

{% elif place == "loop_condition" %}
{{ drop_if }}
{{ begin }}
    for (var turn = 0u; turn <= drop_if(doomed & (turn == 1)); turn++) { {{ in_turn }} }
{{ end }}

{% elif place == "loop_update" %}
{{ drop_if }}
{{ begin }}
    for (var turn = 0u; turn < 2; turn += drop_if(doomed & (turn == 0))) { {{ in_turn }} }
{{ end }}

{% elif place == "break_if" %}
{{ drop_if }}
{{ begin }}
    var turn = 0u;
    loop {
        {{ in_turn }}
        continuing {
            turn++;
            break if turn > drop_if(doomed & (turn == 1));
        }
    }
{{ end }}

{% elif place == "switch_in_loop" %}
{{ begin }}
    {{ two_turns }} {
        switch turn * u32(doomed) {
            case 1: { discard; }
            default: {}
        }
        {{ in_turn }}
    }
{{ end }}

{% elif place == "callee" %}
fn middle() {
    {{ before }}
    if doomed { discard; }
    {{ after }}
}
{{ begin }}
    middle();
{{ end }}

{% elif place == "bare_callee" %}
fn drop() { discard; }
{{ begin }}
    {{ before }}
    if doomed { drop(); }
    {{ after }}
{{ end }}

{% elif place == "deep_callee" %}
fn inner() { if doomed { discard; } }
fn middle() { {{ before }} inner(); }
fn outer() { middle(); {{ after }} }
{{ begin }}
    outer();
{{ end }}

{% elif place == "between_calls" %}
fn take_step(turn: u32) { {{ in_turn }} }
{{ begin }}
    take_step(0);
    if doomed { discard; }
    take_step(1);
{{ end }}

{% elif place == "argument" %}
{{ drop_if }}
fn take_step(turn: u32) -> u32 { {{ in_turn }} return turn; }
{{ begin }}
    _ = take_step(take_step(0) + drop_if(doomed));
{{ end }}

{% elif place == "loop_in_callee" %}
fn middle() {
    {{ two_turns }} {
        if doomed & (turn == 1) { discard; }
        {{ in_turn }}
    }
}
{{ begin }}
    middle();
{{ end }}

{% elif place == "callee_in_continuing" %}
fn middle(turn: u32) {
    if doomed & (turn == 1) { discard; }
    {{ in_turn }}
}
{{ begin }}
    var turn = 0u;
    loop { continuing { middle(turn); {{ next_turn }} } }
{{ end }}

{% elif place == "short_circuit" %}
{{ drop_if }}
{{ begin }}
    _ = zero == 0 || drop_if(true) == 1;
    {{ before }}
    _ = doomed && drop_if(true) == 1;
    {{ after }}
{{ end }}

{% elif place == "twice" %}
{{ begin }}
    {{ before }}
    if doomed & (pixel % 3 != 0) { discard; }
    if doomed & (pixel % 3 != 1) { discard; }  // A third of the doomed meet both.
    {{ after }}
{{ end }}

{% elif place == "same_block" %}
{{ begin }}
    if doomed { {{ before }} discard; {{ after }} } else { {{ before }} {{ after }} }
{{ end }}

{% elif place == "then_return" %}
{{ begin }}
    {{ before }}
    if !doomed { {{ after }} } else { discard; {{ leave }} }
{{ end }}

{% elif place == "switch_default" %}
{{ begin }}
    switch u32(doomed) * (pixel + 1) {
        case 0: { {{ before }} {{ after }} }
        default: { {{ before }} discard; {{ after }} }
    }
{{ end }}

{% elif place == "switch_break" %}
{{ begin }}
    switch pixel % 2 {
        case 0: { {{ before }} if doomed { discard; break; } {{ after }} }
        default: { {{ before }} if !doomed { {{ after }} break; } discard; }
    }
{{ end }}

{% elif place == "loop_break" %}
{{ begin }}
    {{ two_turns }} {
        {{ in_turn }}
        if doomed & (turn == 0) { discard; break; }
    }
{{ end }}

{% elif place == "loop_continue" %}
{{ begin }}
    var turn = 0u;
    loop {
        if turn == 0 { continue; }
        if doomed { discard; continue; }
        continuing {
            {{ in_turn }}
            {{ next_turn }}
        }
    }
{{ end }}

{% elif place == "uneven_loop" %}
{{ begin }}
    {{ before }}
    for (var left = 1 + pixel % 3; left > zero; left--) {  // Neighbours discard in different turns.
        if doomed & (left == 1) { discard; }
    }
    {{ after }}
{{ end }}

{% elif place == "callee_return" %}
fn survives() -> bool {
    {{ two_turns }} {
        if doomed & (turn == 1) { discard; return false; }
        {{ in_turn }}
    }
    return true;
}
{{ begin }}
    _ = survives();
{{ end }}
{% endif %}
{% endmacro %}
