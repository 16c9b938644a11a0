struct Parameters {
    lane_factors: vec4u,     // Odd; one for each thread.
    slot_factors: vec4u,     // Odd; one for each location.
    instances: u32,
    groups: u32,             // Those that run the test; a power of two.
    all_groups: u32,         // With those that only make stress.
    group_size: u32,         // A power of two.
    slots: u32,              // The instances that share `memory`; a power of two.
    stride: u32,
    group_factor: u32,       // Co-prime with `all_groups`.
    step: u32,               // Odd.
    step_factor: u32,        // Odd.
    block_bits: u32,
    pre_stress: u32,
    stress_iterations: u32,
    stress_pattern: u32,
    stress_lines: u32,       // A power of two.
}
@group(0) @binding({{ PARAMETERS }}) var<uniform> p: Parameters;
@group(0) @binding({{ REPORTS }}) var<storage, read_write> reports: array<u32>;

// Where an instance keeps its x, y, z or w.
fn address(location: u32, instance: u32, factor: u32) -> u32 {
    return (location * p.slots + ((instance * factor) & (p.slots - 1u))) * p.stride;
}
