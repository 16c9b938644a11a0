@group(0) @binding(0) var<storage, read_write> sum: u32;
@compute @workgroup_size(1) fn fault_corrupt() { sum += 42; }
