package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"

func addSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, request)
	})
}

// requireTrustedOrigin protects a server that has no token from DNS rebinding and cross-site request forgery.
func (s *Server) requireTrustedOrigin(next http.Handler) http.Handler {
	if s.options.Token != "" {
		return next
	}
	crossOriginProtection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !isLocalhostOrIP(request.Host) {
			writeError(w, newHTTPError(http.StatusForbidden,
				"invalid Host header %q: a server without a token accepts only localhost or an IP address",
				request.Host))
			return
		}
		if err := crossOriginProtection.Check(request); err != nil {
			writeError(w, newHTTPError(http.StatusForbidden, "a server without a token rejects cross-origin requests"))
			return
		}
		next.ServeHTTP(w, request)
	})
}

// isLocalhostOrIP reports whether a Host header is localhost or an IP literal.
// It does no DNS lookup, because any site can make its name resolve to a loopback address.
func isLocalhostOrIP(host string) bool {
	hostname := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(hostname, "localhost") || net.ParseIP(hostname) != nil
}

// requireToken rejects requests that lack Options.Token, if that is set.
func (s *Server) requireToken(next http.Handler) http.Handler {
	if s.options.Token == "" {
		return next
	}
	tokenDigest := sha256.Sum256([]byte(s.options.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !hasBearerToken(request, tokenDigest) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, newHTTPError(http.StatusUnauthorized, "the bearer token is missing or invalid"))
			return
		}
		next.ServeHTTP(w, request)
	})
}

// hasBearerToken reports whether request has the token whose SHA-256 digest is expectedDigest.
// Digests have a fixed length, so the time of the comparison does not reveal the length of the token.
func hasBearerToken(request *http.Request, expectedDigest [sha256.Size]byte) bool {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	actualDigest := sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(actualDigest[:], expectedDigest[:]) == 1
}
