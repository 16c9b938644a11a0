{# The plain `payload` and atomic `flags` in the case's `space`, and macros that order the two.
   With `order` as "fence", the atomics are relaxed and a memory barrier beside them does the ordering. #}
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = {{ size }}) in;

{% if space == "workgroup" %}
shared uint flags[{{ lanes }}];
shared uint payload[{{ lanes }}];
#define WHERE gl_ScopeWorkgroup, gl_StorageSemanticsShared
#define START flags[gl_LocalInvocationIndex] = 0u; payload[gl_LocalInvocationIndex] = 0u; barrier()
{% else %}
layout(binding = 0, std430) buffer Flags { uint flags[{{ lanes }}]; };
layout(binding = 1, std430) nonprivate buffer Payload { uint payload[{{ lanes }}]; };
#define WHERE {{ "gl_ScopeWorkgroup" if lanes == size else "gl_ScopeQueueFamily" }}, gl_StorageSemanticsBuffer
#define START
{% endif %}
#define RELEASE (gl_SemanticsRelease | gl_SemanticsMakeAvailable)
#define ACQUIRE (gl_SemanticsAcquire | gl_SemanticsMakeVisible)
#define BOTH (gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible)
{% if order == "fence" %}
#define FENCE(semantics) memoryBarrier(WHERE, semantics)
#define ORDER(semantics) {{ "gl_ScopeWorkgroup" if lanes == size else "gl_ScopeQueueFamily" }}, 0, 0
{% else %}
#define FENCE(semantics)
#define ORDER(semantics) WHERE, semantics
{% endif %}
