package dev.sluice.internal.algorithm;

import java.math.BigInteger;

/** An exact {@code a * b / divisor}, whose quotient saturates far beyond any count or wait. */
public record Division(long quotient, long remainder) {

    private static final long SATURATED = 1L << 60;

    public static Division of(long a, long b, long divisor) {
        long product = a * b;
        if (Math.multiplyHigh(a, b) == 0 && product >= 0 && product < SATURATED) {
            return new Division(product / divisor, product % divisor);
        }
        BigInteger[] exact =
                BigInteger.valueOf(a).multiply(BigInteger.valueOf(b)).divideAndRemainder(BigInteger.valueOf(divisor));
        return new Division(exact[0].min(BigInteger.valueOf(SATURATED)).longValue(), exact[1].longValue());
    }

    /** {@code amount / divisor}, rounded up. */
    public static long up(long amount, long divisor) {
        return -Math.floorDiv(-amount, divisor);
    }

    long roundedUp() {
        return remainder > 0 ? quotient + 1 : quotient;
    }
}
