#version 450
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_terminate_invocation : require
{% from "discard/places.glsl" import fragment %}
layout(binding = 0) buffer Cells { uint cells[256]; };
layout(binding = 1, r32ui) uniform uimageBuffer texels;
layout(binding = 2, r32ui) uniform uimage2D image;
layout(location = 0) out uvec4 colour;

// Unlike WGSL, GLSL stores to its outputs before it discards.
{% call(slot) fragment(place, drop) %}
    {% if write == "outputs" %}
    cells[4 * pixel + {{ slot }}] = pixel;
    gl_FragDepth = 0.125 * float({{ slot }});
    gl_SampleMask[0] = 1;
    {% elif write == "texel_buffer" %}
    imageStore(texels, int(4 * pixel + {{ slot }}), uvec4(pixel));
    {% elif write == "image_exchange" %}
    imageAtomicExchange(image, ivec2({{ slot }}, pixel), pixel);
    {% elif write == "image_compare_swap" %}
    imageAtomicCompSwap(image, ivec2({{ slot }}, pixel), 999, pixel);
    {% elif write == "compare_swap" %}
    atomicCompSwap(cells[4 * pixel + {{ slot }}], 999, pixel);
    {% endif %}
    colour[{{ slot }}] = 4 * pixel + {{ slot }};
{% endcall %}
