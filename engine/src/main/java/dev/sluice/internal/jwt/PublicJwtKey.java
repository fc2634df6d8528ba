package dev.sluice.internal.jwt;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.JWSVerifier;
import com.nimbusds.jose.crypto.ECDSAVerifier;
import com.nimbusds.jose.crypto.RSASSAVerifier;
import com.nimbusds.jose.jwk.AsymmetricJWK;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.KeyUse;
import com.nimbusds.jose.jwk.OctetKeyPair;
import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.interfaces.ECPublicKey;
import java.security.interfaces.RSAPublicKey;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One of an issuer's public keys. None is a shared secret, which a public key could be passed off as.
 *
 * @param id null if it may be the key of any token
 * @param algorithm null if it is for every algorithm of its kind
 */
record PublicJwtKey(@Nullable String id, @Nullable String algorithm, JWSVerifier verifier) {

    /** The key of a JWK; empty if it is not one for verifying signatures. */
    static Optional<PublicJwtKey> of(JWK jwk) {
        if (KeyUse.ENCRYPTION.equals(jwk.getKeyUse()) || !(jwk instanceof AsymmetricJWK pair)) {
            return Optional.empty();
        }
        try {
            PublicKey key =
                    pair instanceof OctetKeyPair edwards ? EdDsaVerifier.publicKeyOf(edwards) : pair.toPublicKey();
            String algorithm =
                    jwk.getAlgorithm() == null ? null : jwk.getAlgorithm().getName();
            return Optional.of(new PublicJwtKey(jwk.getKeyID(), algorithm, verifierOf(key)));
        } catch (GeneralSecurityException | JOSEException unsupported) {
            return Optional.empty();
        }
    }

    /** The key in a PEM file; empty if that holds neither a public key nor a certificate. */
    static Optional<PublicJwtKey> ofPem(String pem) {
        Matcher block = Pattern.compile("-----BEGIN (PUBLIC KEY|CERTIFICATE)-----([^-]+)")
                .matcher(pem);
        if (!block.find()) {
            return Optional.empty();
        }
        for (String kind : List.of("RSA", "EC", "EdDSA")) {
            try {
                byte[] der = Base64.getMimeDecoder().decode(block.group(2));
                PublicKey key = block.group(1).equals("CERTIFICATE")
                        ? CertificateFactory.getInstance("X.509")
                                .generateCertificate(new ByteArrayInputStream(der))
                                .getPublicKey()
                        : KeyFactory.getInstance(kind).generatePublic(new X509EncodedKeySpec(der));
                return Optional.of(new PublicJwtKey(null, null, verifierOf(key)));
            } catch (GeneralSecurityException | JOSEException | IllegalArgumentException e) {
                // It may be of the next kind.
            }
        }
        return Optional.empty();
    }

    /** Whether a token with this header may have been signed with it. */
    boolean fits(JWSHeader header) {
        return (id == null || header.getKeyID() == null || id.equals(header.getKeyID()))
                && (algorithm == null || algorithm.equals(header.getAlgorithm().getName()))
                && verifier.supportedJWSAlgorithms().contains(header.getAlgorithm());
    }

    private static JWSVerifier verifierOf(PublicKey key) throws JOSEException {
        if (key instanceof RSAPublicKey rsa) {
            return new RSASSAVerifier(rsa);
        }
        return key instanceof ECPublicKey curve ? new ECDSAVerifier(curve) : new EdDsaVerifier(key);
    }
}
