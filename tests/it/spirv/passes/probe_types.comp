#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
{% if vulkan_model %}
#extension GL_KHR_memory_scope_semantics : require
#pragma use_vulkan_memory_model
{% endif %}
layout(local_size_x = 2, local_size_y = 2) in;
layout(constant_id = 0) const int LEN = 2;

struct Item { bool odd; int16_t pair[2]; vec3 place; };
struct All {
    bvec2 flags; int8_t tiny; u16vec3 small; float16_t halved; int word; int64_t wide; dvec2 doubles;
    mat2x3 matrix; Item items[LEN];
};
{{ space }} All all_types;

void main() {
    // The last invocation writes and the first copies, so the copy must wait.
    if ({{ "gl_LocalInvocationIndex != 3" if space else "false" }}) return;
    all_types.flags = bvec2(false, true);
    all_types.tiny = int8_t(-3);
    all_types.small = u16vec3(1, 65535, 3);
    all_types.halved = float16_t(-1.5);
    all_types.word = -7;
    all_types.wide = -5000000000l;
    all_types.doubles = dvec2(0.1lf, -2.0lf);
    all_types.matrix = mat2x3(1, 2, 3, 4, 5, 6);
    for (int i = 0; i < LEN; i++) {
        all_types.items[i].odd = i % 2 == 1;
        all_types.items[i].pair[0] = int16_t(-i);
        all_types.items[i].pair[1] = int16_t(i);
        all_types.items[i].place = vec3(i, 10, 20);
    }
}
