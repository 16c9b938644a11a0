@group(0) @binding(0) var<storage, read_write> answer: u32;
@compute @workgroup_size(1) fn fault_corrupt() { answer = 42; }