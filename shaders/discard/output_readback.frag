#version 450
#extension GL_EXT_demote_to_helper_invocation : require
{% from "discard/places.glsl" import fragment %}
layout(location = 0) out float height;
layout(location = 1) out vec4 slopes;

{% call(slot) fragment(place, "demote") %}
    height = ({{ slot }} == 0 ? 0.0 : height) + dot(floor(gl_FragCoord.xy), vec2(3, 5));
    slopes[{{ slot }}] = fwidthFine(height);
{% endcall %}
