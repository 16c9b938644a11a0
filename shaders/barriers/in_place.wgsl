{#- `work`, an array of `length` elements of `T` in the address space `space`, for one workgroup. -#}
{{ "@group(1) @binding(0) var<storage, read_write>" if space == "storage" else "var<workgroup>" }}
    work: array<{{ T | default("u32") }}, {{ length }}>;
