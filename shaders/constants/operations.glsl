// Every initializer here becomes an OpSpecConstantOp, which the driver evaluates when it builds the pipeline.
layout(constant_id = 0) const {{ T.glsl }} A = 1;
layout(constant_id = 1) const {{ T.glsl }} B = 1;
layout(binding = 0) buffer Results { {{ T.glsl }} results[{{ operations | length }}]; };
const {{ T.vector }} PAIR = {{ T.vector }}(A, B);
{% for operation in operations %}
const {{ T.glsl }} RESULT_{{ loop.index0 }} = {{ T.glsl }}({{ operation }});
{% endfor %}

void main() {
    if (LANE != 0) return;
    {% for operation in operations %}
    results[{{ loop.index0 }}] = RESULT_{{ loop.index0 }};
    {% endfor %}
}
