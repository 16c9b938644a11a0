// Three constants of one type, with scattered ids and a bool between them. The second keeps its default.
{% if T.extension is defined %}#extension GL_EXT_shader_explicit_arithmetic_types_{{ T.extension }} : require{% endif %}
layout(constant_id = 1000) const {{ T.glsl }} FIRST = {{ T.glsl }}(1);
layout(constant_id = 5) const bool RAISED = false;
layout(constant_id = 7) const {{ T.glsl }} KEPT = {{ T.glsl }}(2);
layout(constant_id = 6) const bool LOWERED = true;
layout(constant_id = 0) const {{ T.glsl }} LAST = {{ T.glsl }}(3);
layout(binding = 0) buffer Results { {{ T.stored }} values[3]; uint flags; };

void main() {
    if (LANE != 0) return;
    values[0] = {{ T.stored }}(FIRST);
    values[1] = {{ T.stored }}(KEPT);
    values[2] = {{ T.stored }}(LAST);
    flags = (RAISED ? 10 : 20) + (LOWERED ? 1 : 2);
}
