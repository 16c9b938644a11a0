{# Stands `body` in the construct that the case's `place` names. It runs `runs[lane]` times, with
   `turn` counting from 0. A place that neither loops nor continues needs runs of 0 or 1, and those
   that every invocation reaches (straight, callee, after_merge) need runs of 1. #}

{% macro callees(body) %}
{% if place in ["callee", "callee_in_branch", "callee_in_loop", "callee_in_continuing"] %}
fn act(lane: u32, turn: u32) { {{ body }} }
{% elif place == "after_return" %}
fn inner(lane: u32, turn: u32, count: u32) {
    if turn >= count { return; }
    {{ body }}
}
fn outer(lane: u32, count: u32) { inner(lane, 0u, count); }
{% elif place == "loop_in_callee" %}
fn act(lane: u32, count: u32) {
    for (var turn = 0u; turn < 4u; turn++) {
        if turn == count { return; }
        {{ body }}
    }
}
{% endif %}
{% endmacro %}

{% macro site(body) %}
    let count = runs[lane];
    var turn = 0u;
{% if place == "straight" %}
    {{ body }}
{% elif place == "if" %}
    if count == 1u { {{ body }} }
{% elif place == "nested_else" %}
    if count < 5u {
        if count == 0u { turn = 1u; } else { {{ body }} }
    }
{% elif place == "case" %}
    switch count {
        case 0u: { turn = 1u; }
        case 1u, 6u: { {{ body }} }
        default: { turn = 2u; }
    }
{% elif place == "default" %}
    switch count {
        case 0u, 6u: { turn = 1u; }
        default: { {{ body }} }
    }
{% elif place == "before_break" %}
    for (var trip = 0u; trip < 3u * count; trip++) {
        if trip == lane % 3u { {{ body }} break; }
    }
{% elif place == "after_merge" %}
    var trip = 0u;
    while trip < count + lane % 3u { trip++; }
    turn = trip - 1u - lane % 3u;
    {{ body }}
{% elif place == "loop" %}
    for (; turn < count; turn++) { {{ body }} }
{% elif place == "loop_after_continue" %}
    for (var trip = 0u; trip < 2u * count; trip++) {
        if trip % 2u == lane % 2u { continue; }
        {{ body }}
        turn++;
    }
{% elif place == "nested_loop" %}
    while turn < count {
        for (let end = min(turn + 2u, count); turn < end; turn++) { {{ body }} }
    }
{% elif place == "switch_in_loop" %}
    for (var trip = 0u; trip < 2u * count; trip++) {
        switch (trip + lane) % 2u {
            case 0u: { {{ body }} }
            default: { continue; }
        }
        turn++;
    }
{% elif place == "continuing" %}
    loop {
        if turn == count { break; }
        if (turn + lane) % 2u == 0u { continue; }
        continuing { {{ body }} turn++; }
    }
{% elif place == "continuing_break_if" %}
    if count > 0u {
        loop { continuing { {{ body }} turn++; break if turn >= count; } }
    }
{% elif place == "callee" %}
    act(lane, turn);
{% elif place == "callee_in_branch" %}
    if count == 1u { act(lane, turn); }
{% elif place == "after_return" %}
    outer(lane, count);
{% elif place == "callee_in_loop" %}
    for (; turn < count; turn++) { act(lane, turn); }
{% elif place == "callee_in_continuing" %}
    loop {
        if turn == count { break; }
        continuing { act(lane, turn); turn++; }
    }
{% elif place == "loop_in_callee" %}
    act(lane, count);
{% else %}
    no such place: {{ place }}
{% endif %}
{% endmacro %}
