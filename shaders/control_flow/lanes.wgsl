{# An entry point of either stage that runs its body in 16 invocations, each with its own `lane`.
   A quad of the 4×4 target holds four lanes in a row, and a helper beyond the edge still gets one below 16. #}
{% macro main(stage) -%}
{% if stage == 'compute' -%}
@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) lane: u32) {
{%- else -%}
@fragment
fn main(@builtin(position) position: vec4f) {
    let pixel = vec2u(position.xy);
    let lane = (pixel.x & 1) + (pixel.y & 1) * 2 + (pixel.x & 2) * 2 + (pixel.y & 2) * 4;
{%- endif %}
{{- caller() -}}
}
{%- endmacro %}
