// Records the path that `shape.code` takes for n = 0, 1, 2 and 3, as a number with one hex digit a step.
// The last digit is F unless the code returns. `shape.functions`, if any, stands at module scope.
//
//   form         where the code stands                        n
//   entry        in the entry point                           differs within each quad
//   continuing   in a continuing block that runs once         differs within each quad
//   uniform      in a callee, called in a loop                the same everywhere, each value in turn
//   any other    in a callee                                  differs within each quad
{% from 'control_flow/lanes.wgsl' import main %}
@group(0) @binding(0) var<uniform> given: vec4u;
@group(0) @binding(1) var<storage, read_write> traces: array<vec2u, 16>;
var<private> trace: vec2u;  // The high half, then the low.

fn note(digit: u32) -> u32 {
    trace = vec2((trace.x << 4) | (trace.y >> 28), (trace.y << 4) | digit);
    return digit;
}

fn test(digit: u32, holds: bool) -> bool {
    note(digit);
    return holds;
}

{{ shape.functions | default('') }}
{% if form not in ['entry', 'continuing'] %}
fn walk(n: u32) {
{{ shape.code | trim | indent(4, true) }}
    note(0xF);
}
{% endif %}
{% call main(stage) %}
{%- if form == 'entry' %}
    let n = given[lane & 3];
{{ shape.code | trim | replace('return;', 'traces[lane] = trace; return;') | indent(4, true) }}
    note(0xF);
    traces[lane] = trace;
{%- elif form == 'continuing' %}
    let n = given[lane & 3];
    loop {
        continuing {
{{ shape.code | trim | indent(12, true) }}
            break if n < 4;
        }
    }
    note(0xF);
    traces[lane] = trace;
{%- elif form == 'uniform' %}
    for (var which = 0u; which <= given.w; which++) {
        trace = vec2u();
        walk(given[which]);
        if which == (lane & 3) { traces[lane] = trace; }
    }
{%- else %}
    walk(given[lane & 3]);
    traces[lane] = trace;
{%- endif %}
{% endcall %}
