// `staged`, a word for each of `size` invocations in the address space `space`, and the barrier that orders it.
const SIZE = {{ size }}u;
{% if space == "storage" %}@group(1) @binding(0) var<storage, read_write>{% else %}var<workgroup>{% endif %}
    staged: array<u32, SIZE>;

// Gives `value` away and returns what `partner` gave. The first barrier orders the write before the
// read; the second orders the read before the next write. Call it in uniform control flow.
fn trade(lane: u32, partner: u32, value: u32) -> u32 {
    staged[lane] = value;
    {{ space }}Barrier();
    let taken = staged[partner];
    {{ space }}Barrier();
    return taken;
}
