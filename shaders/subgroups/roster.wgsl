{#- Checks a subgroup operation without assuming which invocations share a subgroup, or how many.

    Each invocation posts its subgroup, its place there and its value. After a barrier it reads the posts of its
    mates one by one, and so works out `want`: that starts at `op.start`, and `op.fold` sees each `mate`.
    A result that the operation leaves undefined, as it came from no mate, is never looked at. -#}
alias T = {{ T }};
const SIZE = {{ size }}u;
struct Post { subgroup: u32, place: u32, value: T }
@group(0) @binding(0) var<storage> values: array<T, SIZE>;
@group(0) @binding(1) var<storage, read_write> verdicts: array<u32, SIZE>;
var<workgroup> posts: array<Post, SIZE>;

@compute @workgroup_size(SIZE)
fn main(
    @builtin(local_invocation_index) lane: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) place: u32,
) {
    let value = values[lane];
    {% if side == "before" %}let got = {{ op.call }};{% endif %}
    posts[lane] = Post(subgroup, place, value);
    workgroupBarrier();
    {% if side == "after" %}let got = {{ op.call }};{% endif %}

    var want = {{ op.start | default("T()") }};
    var defined = {{ op.source is undefined }};
    var lowest = place;
    var all_posted = true;
    for (var other = 0u; other < SIZE; other++) {
        let mate = posts[other];
        all_posted &= all(mate.value == values[other]);
        if mate.subgroup != subgroup { continue; }
        lowest = min(lowest, mate.place);
        {% if op.source is defined -%}
        if mate.place == ({{ op.source }}) { want = mate.value; defined = true; }
        {%- else -%}
        {{ op.fold }}
        {%- endif %}
    }
    verdicts[lane] = select(3u, 1u, all_posted);
    if all_posted && defined { verdicts[lane] = select(2u, 1u, all(got == want)); }
}
