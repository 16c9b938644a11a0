#version 450
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) out float color;

void main() {
    if (uint(gl_FragCoord.x) % 2 == 1) demote;
    color = dFdxFine(helperInvocationEXT() ? 5.0 : 2.0);
}
