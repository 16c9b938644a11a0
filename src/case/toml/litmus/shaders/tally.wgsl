@group(0) @binding({{ HISTOGRAM }}) var<storage, read_write> histogram: array<atomic<u32>>;
@group(0) @binding({{ MEMORY }}) var<storage, read_write> memory: array<u32>;

// The bin of an instance's outcome. It leaves the instance ready for the next round.
fn classify(instance: u32) -> u32 {
    var bin = 0u;
{% for it in digits|reverse %}
{% if it.location is none %}
    let {{ it.name }}_at = instance * {{ reported }}u + {{ it.report }}u;
    let {{ it.name }} = reports[{{ it.name }}_at];
    reports[{{ it.name }}_at] = 0xffffffffu;
{% else %}
    let {{ it.name }}_at = address({{ it.location }}u, instance, p.slot_factors[{{ it.location }}]);
    let {{ it.name }} = memory[{{ it.name }}_at];
    memory[{{ it.name }}_at] = 0u;
{% endif %}
    bin = bin * {{ it.radix }}u + {{ it.digit }};
{% endfor %}
    return bin;
}

@compute @workgroup_size({{ TALLY_WORKGROUP }})
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    let copy = id.x % {{ copies }}u * {{ bins }}u;
    let share = (p.instances + groups.x - 1u) / groups.x;
    let end = min((id.x + 1u) * share, p.instances);
    // Most instances have one of two outcomes, which an invocation counts on its own.
    var bins = vec2u();
    var counts = vec2u();
    for (var instance = id.x * share + lane; instance < end; instance += {{ TALLY_WORKGROUP }}u) {
        let bin = classify(instance);
        if bin != bins.x {
            bins = bins.yx;
            counts = counts.yx;
        }
        if (bin != bins.x) & (counts.x > 0u) { atomicAdd(&histogram[copy + bins.x], counts.x); }
        counts.x = select(0u, counts.x, bin == bins.x) + 1u;
        bins.x = bin;
    }
    if counts.x > 0u { atomicAdd(&histogram[copy + bins.x], counts.x); }
    if counts.y > 0u { atomicAdd(&histogram[copy + bins.y], counts.y); }
}
