{#- A cell: a word for each of SIZE invocations, in one of the media that a barrier orders. A barrier orders
    one workgroup, so in storage and textures each of the GROUPS workgroups keeps to row `group`.
    `texels` is declared for every medium, so that one [init] serves them all. -#}

{% macro declare(medium) -%}
{% set word = "atomic<u32>" if "atomic" in medium else "u32" -%}
@group(1) @binding(1) var texels: texture_storage_2d<r32uint, read_write>;
{% if "storage" in medium -%}
@group(1) @binding(0) var<storage, read_write> cells: array<array<{{ word }}, SIZE>, GROUPS>;
{%- elif "workgroup" in medium -%}
var<workgroup> cells: array<{{ word }}, SIZE>;
{%- endif %}
{%- endmacro %}

{% macro barrier(medium) %}{{ medium | replace("_atomic", "") }}Barrier();{% endmacro %}

{% macro cell(medium, slot) %}cells{{ "[group]" if "storage" in medium else "" }}[{{ slot }}]{% endmacro %}

{% macro load(medium, slot) -%}
{% if medium == "texture" %}textureLoad(texels, vec2(i32({{ slot }}), i32(group))).r
{%- elif "atomic" in medium %}atomicLoad(&{{ cell(medium, slot) }})
{%- else %}{{ cell(medium, slot) }}{% endif %}
{%- endmacro %}

{% macro store(medium, slot, value) -%}
{% if medium == "texture" %}textureStore(texels, vec2(i32({{ slot }}), i32(group)), vec4({{ value }}));
{%- elif "atomic" in medium %}atomicStore(&{{ cell(medium, slot) }}, {{ value }});
{%- else %}{{ cell(medium, slot) }} = {{ value }};{% endif %}
{%- endmacro %}
