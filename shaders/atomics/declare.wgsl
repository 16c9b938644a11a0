{# Declares a variable that holds atomics in the case's `space`. In storage it takes binding 0. #}
{% macro shared_variable(name, type) -%}
{{ "@group(0) @binding(0) var<storage, read_write>" if space == "storage" else "var<workgroup>" }} {{ name }}: {{ type }};
{%- endmacro %}
