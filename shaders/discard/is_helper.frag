#version 450
#extension GL_EXT_demote_to_helper_invocation : require
{% if through == "quad" %}#extension GL_KHR_shader_subgroup_quad : require{% endif %}
{% from "discard/places.glsl" import fragment %}
layout(binding = 0) buffer Marks { uint marks[64]; };
layout(location = 0) out vec4 colour;
bool helper, born_helper;

// A helper cannot report its own mistake, so its neighbours do.
float mistakes_nearby(float mistake) {
    {% if through == "quad" %}
    return mistake + subgroupQuadSwapHorizontal(mistake) + subgroupQuadSwapVertical(mistake);
    {% else %}
    return mistake + fwidthFine(mistake);
    {% endif %}
}

{% call(slot) fragment(place, "demote") %}
    helper = helperInvocationEXT();
    if ({{ slot }} == 0) born_helper = helper;
    if (!helper) atomicOr(marks[pixel], 1u << {{ slot }});
    colour[{{ slot }}] = mistakes_nearby(float(helper != (born_helper || (doomed && {{ slot }} >= 2))));
{% endcall %}
