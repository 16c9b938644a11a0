// One constant bounds a loop, selects a clause and decides a branch, so specializing removes most of the code.
layout(constant_id = 0) const uint N = 2;
layout(constant_id = 1) const uint SLOT = 0;
layout(binding = 0) buffer Results { uint results[2][16]; };

void main() {
    uint digits = 9;
    for (uint k = 1; k <= N; k++) {
        if (k == 4) break;
        digits = digits * 10 + k;
    }
    switch (N) {
        case 0u: digits = digits * 10 + 5;
        case 1u: digits = digits * 10 + 6; break;
        default: digits = digits * 10 + 7; break;
        case 2u: break;
    }
    results[SLOT][LANE] = digits;
    if (N > 2) return;
    results[SLOT][LANE] = digits * 10 + 8;
}
