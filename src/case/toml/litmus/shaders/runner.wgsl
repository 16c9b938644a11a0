{% if workgroup_memory %}
var<workgroup> memory: array<atomic<u32>, {{ WORKGROUP_WORDS }}>;
{% else %}
@group(0) @binding({{ MEMORY }}) var<storage, read_write> memory: array<atomic<u32>>;
{% endif %}
@group(0) @binding({{ SCRATCH }}) var<storage, read_write> scratch: array<atomic<u32>>;
{% if marks %}

// WGSL lacks these. In the SPIR-V each call is gone: it is a fence, or has changed the access after it.
{% for mark in marks %}
fn {{ mark }}() {}
{% endfor %}
{% endif %}

fn hammer(group: u32, iterations: u32) {
    let line = (group & (p.stress_lines - 1u)) * {{ LINE_WORDS }}u;
    var last = 0u;
    for (var i = 0u; i < 2u * iterations; i++) {
        let is_load = ((p.stress_pattern >> (i & 1u)) & 1u) == 1u;
        if is_load { last += atomicLoad(&scratch[line]); } else { atomicStore(&scratch[line], last); }
    }
}
{% if not lockstep %}

// The instance whose `thread` an invocation runs. The step is odd, so an instance's threads never coincide.
fn instance_of(thread: u32, group: u32, lane: u32, factor: u32) -> u32 {
{% if across %}
    let slot = (lane * factor) & (p.group_size - 1u);
    let step = p.step + 2u * (slot >> p.block_bits) * p.step_factor;
    return ((group + thread * step) & (p.groups - 1u)) * p.group_size + slot;
{% else %}
    let step = p.step + 2u * group * p.step_factor;
    return group * p.group_size + ((lane + thread * step) & (p.group_size - 1u));
{% endif %}
}
{% endif %}

fn run(group: u32, lane: u32) {
{% if lockstep %}
    // Neighbouring lanes are the threads of one instance. Like statements share an instruction,
    // so that lanes which run in lockstep still contend.
    let thread = lane % {{ team }}u;
    let instance = (group * p.group_size + lane) / {{ team }}u;
    let is_live = instance < p.instances;
{% else %}
{% for thread in range(threads) %}
    let instance{{ thread }} = instance_of({{ thread }}u, group, lane, p.lane_factors[{{ thread }}]);
{% endfor %}
{% endif %}
{% for it in addresses %}
    let {{ it.name }} = address({{ it.location }}u, {{ it.instance }}, p.slot_factors[{{ it.location }}]);
{% endfor %}
{% for it in registers %}
    var {{ it.name }} = 0u;
{% endfor %}
{% if workgroup_memory %}
    if {{ owns }} {
{% for it in finals %}
        atomicStore(&memory[{{ it.name }}], 0u);
{% endfor %}
    }
    workgroupBarrier();
{% endif %}

{% if lockstep %}
    var next = {{ first }};
    let end = select(next, {{ end }}, is_live && thread < {{ threads }}u);
    let mixed = (instance * {{ team }}u + thread + p.step) * 0x9e3779b1u;
    let coins = ((mixed ^ (mixed >> 15u)) * p.step_factor) >> 16u;
    for (var left = {{ ticks }}u; left > 0u; left--) {
        let goes = (next < end) & ((((coins >> (left - 1u)) & 1u) == 1u) | (end - next == left));
        let now = select(0xffffffffu, next, goes);
        next += u32(goes);
{% for line in body %}
        {{ line }}
{% endfor %}
    }
{% else %}
{% for line in body %}
    {{ line }}
{% endfor %}
{% endif %}

{% for it in registers %}
    if {{ it.owns }} { reports[{{ it.instance }} * {{ reported }}u + {{ it.report }}u] = {{ it.name }}; }
{% endfor %}
{% if workgroup_memory %}
    workgroupBarrier();
    if {{ owns }} {
{% for it in finals %}
        reports[{{ it.instance }} * {{ reported }}u + {{ it.report }}u] = atomicLoad(&memory[{{ it.name }}]);
{% endfor %}
    }
{% endif %}
}

@compute @workgroup_size({{ WORKGROUP_SIZE }})
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = id.x * p.group_factor % p.all_groups;
    hammer(group, select(p.stress_iterations, p.pre_stress, group < p.groups));
    if group < p.groups { run(group, lane); }
}
