{# The GLSL form of places.wgsl, with the constructs that WGSL lacks. `drop` is the statement that discards.
   Every step is in uniform control flow. #}
{% macro fragment(place, drop) %}
layout(set = 1, binding = 0) uniform Opaque { uint zero; };  // No compiler knows that it is.
uint pixel;
bool doomed;

void take_step(uint slot) { {{ caller("slot") }} }
void drop_if(bool fatal) { if (fatal) {{ drop }}; }

void main() {
    uvec2 spot = uvec2(ivec2(gl_FragCoord.xy)) % 8;  // A helper beyond the edge stays in bounds.
    pixel = spot.y * 8 + spot.x;
    doomed = (((spot.y / 2 * 4 + spot.x / 2) >> (spot.y % 2 * 2 + spot.x % 2)) & 1) != zero;
    {{ caller("0") }}
{% if place == "branch" %}
    {{ caller("1") }}
    if (doomed) {{ drop }};
    {{ caller("2") }}
{% elif place == "do_while" %}
    uint turn = 1;
    do {
        {{ caller("turn") }}
        if (doomed) {{ drop }};
    } while (++turn < 3 + zero);
{% elif place == "for_update" %}
    for (uint turn = 1; turn < 3 + zero; drop_if(doomed), turn++) { {{ caller("turn") }} }
{% elif place == "fall_through" %}
    switch (zero) {
        case 0: {{ caller("1") }}
        case 1: if (doomed) {{ drop }};
        default: {{ caller("2") }}
    }
{% elif place == "callee" %}
    take_step(1);
    drop_if(doomed);
    take_step(2);
{% endif %}
    {{ caller("3") }}
}
{% endmacro %}
