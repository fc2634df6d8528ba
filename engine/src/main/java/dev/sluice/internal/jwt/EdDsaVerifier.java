package dev.sluice.internal.jwt;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.JWSVerifier;
import com.nimbusds.jose.jca.JCAContext;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.OctetKeyPair;
import com.nimbusds.jose.util.Base64URL;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.Signature;
import java.security.spec.X509EncodedKeySpec;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;

/** Verifies Ed25519 and Ed448 signatures with the JDK. Nimbus has a verifier only if Tink is on the class path. */
final class EdDsaVerifier implements JWSVerifier {

    /** What comes before a key's bytes in its X.509 form, from RFC 8410. */
    private static final Map<Curve, String> X509_HEADERS =
            Map.of(Curve.Ed25519, "302a300506032b6570032100", Curve.Ed448, "3043300506032b6571033a00");

    private final PublicKey key;

    EdDsaVerifier(PublicKey key) {
        this.key = key;
    }

    static PublicKey publicKeyOf(OctetKeyPair jwk) throws GeneralSecurityException {
        HexFormat hex = HexFormat.of();
        byte[] x509 = hex.parseHex(X509_HEADERS.getOrDefault(jwk.getCurve(), "") + hex.formatHex(jwk.getDecodedX()));
        return KeyFactory.getInstance("EdDSA").generatePublic(new X509EncodedKeySpec(x509));
    }

    @Override
    public boolean verify(JWSHeader header, byte[] signed, Base64URL signature) throws JOSEException {
        try {
            Signature check = Signature.getInstance("EdDSA");
            check.initVerify(key);
            check.update(signed);
            return header.getCriticalParams() == null && check.verify(signature.decode());
        } catch (GeneralSecurityException e) {
            throw new JOSEException("Not an EdDSA signature", e);
        }
    }

    @Override
    public Set<JWSAlgorithm> supportedJWSAlgorithms() {
        return JWSAlgorithm.Family.ED;
    }

    @Override
    public JCAContext getJCAContext() {
        return new JCAContext();
    }
}
