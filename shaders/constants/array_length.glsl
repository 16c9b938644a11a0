// Fills two arrays whose length comes from N, then reads both back. If either is too short they overlap.
layout(constant_id = 0) const int N = 4;
const int LENGTH = {{ length.glsl }};
layout(binding = 0) uniform Given { int count; };  // LENGTH again, where the compiler cannot see it.
layout(binding = 1) buffer Results { ivec4 results[16]; };
{% set declaration = 'int first[LENGTH]; int second[LENGTH];' %}
{% if space == 'private' %}{{ declaration }}{% endif %}
{% if space == 'member' %}struct Both { {{ declaration }} };{% endif %}
{% set first, second = ('both.first', 'both.second') if space == 'member' else ('first', 'second') %}

void main() {
    {% if space == 'function' %}{{ declaration }}{% endif %}
    {% if space == 'member' %}Both both;{% endif %}
    for (int k = 0; k < count; k++) {
        {{ first }}[k] = k + int(LANE);
        {{ second }}[k] = 100 * k;
    }
    ivec2 sums = ivec2(0);
    for (int k = 0; k < count; k++) sums += ivec2({{ first }}[k], {{ second }}[k]);
    results[LANE] = ivec4(sums, {{ first }}[LENGTH - 1], {{ second }}.length());
}
