"""Servers that leave out intermediate certificates, and issuers that must not be believed."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from tests.support.sites import Reply, links, redirect, text


def issue(name, signer=None, at=None, is_ca=True, days=1):
    """A certificate for loopback, with its key. `at` is where its issuer is said to be."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(
        signer.certificate.subject if signer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
    )
    builder = builder.not_valid_before(now - timedelta(9)).not_valid_after(now + timedelta(days))
    extensions = [
        x509.BasicConstraints(is_ca, None),
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]),
    ]
    if at:
        where = x509.AuthorityInformationAccessOID.CA_ISSUERS, x509.UniformResourceIdentifier(at)
        extensions.append(x509.AuthorityInformationAccess([x509.AccessDescription(*where)]))
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    certificate = builder.sign(signer.key if signer else key, hashes.SHA256())
    der, pem = map(certificate.public_bytes, (Encoding.DER, Encoding.PEM))
    return SimpleNamespace(key=key, certificate=certificate, der=der, pem=pem)


@pytest.fixture(scope="module")
def web(new_site, new_crawl, tmp_path_factory):
    """One crawl, by two workers, of a site for each case."""
    folder, root, sites = tmp_path_factory.mktemp("tls"), issue("root"), {}
    (folder / "root.pem").write_bytes(root.pem)
    authority = new_site({"/robots.txt": text("User-agent: *\nDisallow: /barred")})
    private = new_site(address="127.0.0.2")

    def publish(path, body, host=authority):
        host.routes[path] = Reply(body, type="application/pkix-cert")
        return host.url(path)

    def serve(case, issuer, at, also_sent=b""):
        leaf, path = issue("leaf", issuer, at, is_ca=False), folder / f"{len(sites)}.pem"
        key = leaf.key.private_bytes(
            Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        path.write_bytes(key + leaf.pem + also_sent)
        tls = SimpleNamespace(configure_cert=lambda context: context.load_cert_chain(path))
        sites[case] = new_site({"/": links("/a"), "/a": "<p>ember</p>"}, tls=tls)

    good = issue("good", root)
    lower = issue("lower", good, publish("/good", good.der))
    lapsed = issue("lapsed", root, days=-1)
    bundle = pkcs7.serialize_certificates([root.certificate, good.certificate], Encoding.DER)
    authority.routes |= {"/moved": redirect("/good"), "/to-barred": redirect("/barred")}
    serve("DER", good, authority.url("/good"))
    serve("PEM", good, publish("/pem", good.pem))
    serve("PKCS 7", good, publish("/p7c", bundle))
    serve("redirected", good, authority.url("/moved"))
    serve("two are missing", lower, publish("/lower", lower.der))
    serve("the upper is missing", lower, None, lower.pem)
    for case, issuer in {
        "self-made": issue("self-made"),
        "under a namesake of the root": issue("forged", issue("root")),
        "under a self-made root": issue("under", own := issue("own"), publish("/own", own.der)),
        "no authority": issue("a site", root, is_ca=False),
        "a root in disguise": issue("LAPSED", lapsed, publish("/lapsed", lapsed.der)),
        "expired": issue("expired", root, days=-1),
    }.items():
        serve(case, issuer, publish(f"/{len(sites)}", issuer.der))
    serve("another's issuer", issue("good"), authority.url("/good"))
    serve("garbage", good, publish("/garbage", good.der[:99]))
    serve("no address", good, None)
    serve("disallowed", good, publish("/barred", good.der))
    serve("redirected to disallowed", good, authority.url("/to-barred"))
    serve("private", good, publish("/good", good.der, private))
    crawl = new_crawl()
    crawl.run(
        *(site.url() for site in sites.values()),
        *("--workers", 2, "--allow-private", authority.host),
        delay=0.1,
        env={"SSL_CERT_FILE": str(folder / "root.pem")},
    )
    return SimpleNamespace(sites=sites, authority=authority, private=private, crawl=crawl)


@pytest.mark.parametrize(
    "case", ["DER", "PEM", "PKCS 7", "redirected", "two are missing", "the upper is missing"]
)
def test_missing_intermediates_are_fetched(web, case):
    site = web.sites[case]
    assert web.crawl.paths(site) == {"/", "/a"}
    assert [request.target for request in site.requests] == ["/robots.txt", "/", "/sitemap.xml", "/a"]


@pytest.mark.parametrize(
    "case",
    [
        *("self-made", "under a namesake of the root", "under a self-made root", "no authority", "expired"),
        "a root in disguise",  # to OpenSSL, names that differ only in case are the same
        *("another's issuer", "garbage", "no address", "disallowed", "redirected to disallowed", "private"),
    ],
)
def test_without_a_valid_path_to_a_trusted_root_no_request_is_sent(web, case):
    site = web.sites[case]
    assert site.requests == []
    assert "bad TLS certificate" in web.crawl.visits[site.url()].detail


def test_certificates_are_fetched_once_past_robots_txt_the_delay_and_the_guard(web):
    asked = web.authority.asked
    assert web.authority.requests[0].target == "/robots.txt" and "/barred" not in asked
    assert len(asked) == len(set(asked))
    assert min(web.authority.gaps_s()) >= 0.1
    assert web.private.requests == []
