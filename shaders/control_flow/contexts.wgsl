{# The places where a side effect can stand. Whatever the context, the caller's statement runs exactly once for each
   `at` below `n`, in rising order, and n is at most 4. A statement that runs once too often does so at n or above.
   `functions` goes at module scope, and `statements` where `lane` and `n` are known. #}
{% macro functions(context) -%}
{% if 'callee' in context -%}
fn act(lane: u32, at: u32, n: u32) -> bool {
    if at >= n { return true; }
    {{ caller() }}
    return false;
}
{%- endif %}
{%- endmacro %}

{% macro statements(context) -%}
{% if context == 'branches' %}
    {% for at in range(3) %}
    if n > {{ at }} { let at = {{ at }}u; {{ caller() }} }
    {% endfor %}
    if n < 4 {} else { let at = 3u; {{ caller() }} }
{% elif context == 'before_returns' %}
    {% for at in range(4) %}
    if n == {{ at }} { return; }
    { let at = {{ at }}u; {{ caller() }} }
    {% endfor %}
{% elif context == 'loop' %}
    for (var at = 0u; at < n; at++) { {{ caller() }} }
{% elif context == 'before_break' %}
    for (var at = 0u; n > 0; at++) {
        {{ caller() }}
        if at + 1 == n { break; }
    }
{% elif context == 'after_continue' %}
    for (var at = 0u; at < 5; at++) {
        if at >= n { continue; }
        {{ caller() }}
    }
{% elif context == 'continuing' %}
    var at = 0u;
    loop {
        if at == n { break; }
        if at == 1 { continue; }
        continuing { {{ caller() }} at++; }
    }
{% elif context == 'before_break_if' %}
    var at = 0u;
    if n > 0 {
        loop { continuing { {{ caller() }} at++; break if at == n; } }
    }
{% elif context == 'inner_loop' %}
    for (var pair = 0u; pair < n; pair += 2) {
        for (var at = pair; at < min(pair + 2, n); at++) { {{ caller() }} }
    }
{% elif context == 'switch' %}
    for (var at = 0u; at < 5; at++) {
        switch i32(n - at) {
            case 1 { {{ caller() }} continue; }
            default { if at > n { break; } {{ caller() }} }
            case 0 {}
        }
    }
{% elif context == 'callee' %}
    {% for at in range(4) %}
    act(lane, {{ at }}, n);
    {% endfor %}
{% elif context == 'callee_in_break_if' %}
    var at = 0u;
    loop { continuing { at++; break if act(lane, at - 1, n); } }
{% elif context == 'callee_in_short_circuit' %}
    for (var at = 0u; at < n && !act(lane, at, 5); at++) {}
{% endif %}
{%- endmacro %}
