{#- A relay, which makes every barrier in `form.code` and `form.functions` matter.

    Workgroup n, of 0 to 3, starts each cell at n + 1. `VISIT(d);` moves an invocation to the opposite cell and
    appends the decimal digit d to it, so a cell's two visitors take turns and only `BARRIER;` keeps them in order.
    `LEG(d);` is a barrier and a visit. The digits of the last cell visited are the trail of the path taken.
    Digits lost or out of order: a barrier did not hold. Other digits: control flow went astray.

    With kind = "uniform_load", a leg is a write by the middle invocation and a workgroupUniformLoad. Subgroups
    lie on both sides of the writer, so the barrier before the load matters, and so does the one after it. -#}
{% from "barriers/medium.wgsl" import declare, barrier, load, store -%}

{% macro visit(digit) -%}
{% if kind == "uniform_load" -%}
if lane == SIZE / 2 { notice = trail * 10 + ({{ digit }}); } trail = workgroupUniformLoad(&notice);
{%- else -%}
slot = SIZE - 1 - slot; trail = {{ load(kind, "slot") }} * 10 + ({{ digit }}); {{ store(kind, "slot", "trail") }}
{%- endif %}
{%- endmacro -%}

{% macro expand(code) -%}
{% set leg = "VISIT(" if kind == "uniform_load" else "BARRIER; VISIT(" -%}
{% set parts = code | replace("LEG(", leg) | replace("BARRIER;", barrier(kind)) | split("VISIT(") | list -%}
{{ parts[0] }}
{%- for part in parts[1:] %}{% set digit, rest = part | split(");", 1) %}{{ visit(digit) }}{{ rest }}{% endfor %}
{%- endmacro -%}

const SIZE = {{ size }}u;
const GROUPS = 4u;
@group(0) @binding(0) var<storage> numbers: array<u32, GROUPS>;
@group(0) @binding(1) var<storage, read_write> trails: array<array<u32, SIZE>, GROUPS>;
{{ declare(kind) }}{{ "var<workgroup> notice: u32;" if kind == "uniform_load" else "" }}
var<private> group: u32;
var<private> lane: u32;
var<private> slot: u32;
var<private> trail: u32;

fn finish() {
    {% if kind == "uniform_load" %}if lane == SIZE / 2 { notice = 0; }  // Too late for any load to see.
    {% endif %}trails[group][lane] = trail;
}

{{ expand(form.functions | default("")) }}

@compute @workgroup_size(SIZE)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    let n = numbers[id.x];
    group = id.x;
    lane = index;
    slot = index;
    trail = n + 1;
    {{ "" if kind == "uniform_load" else store(kind, "slot", "trail") }}
    {{ expand(form.code) | indent(4) }}
    finish();
}
