"""Chromium's command line, beyond what Playwright gives it."""

# Whatever does not come to `Tab` as an intercepted request has nowhere to go: no name or address resolves,
# and every connection, to loopback too, is for a proxy that therefore cannot be reached.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://no-network.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's spelling
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--block-new-web-contents",
    "--no-pings",
)
_LESS_WORK = (
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--enable-begin-frame-control",  # and no frame is ever asked for: see frameless.js
    "--disable-site-isolation-trials",  # a tab has processes of its own, and shows one site only
    "--enable-features=NetworkServiceInProcess2",  # its own process has no sandbox either
    # Optimised code is thrown away with its page, so only what is hot enough for V8's last tier gets it.
    "--js-flags=--max-old-space-size=512 --no-maglev --single-threaded-gc",
)
# Chromium reads only the last of these switches, so the first two lines repeat Playwright's.
_DISABLED_FEATURES = (
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("MediaRouter", "PaintHolding", "OptimizationHints", "NetworkTimeServiceQuerying", "Translate"),
    *("WebRtcHideLocalIpsWithMdns", "Prerender2", "DnsOverHttps"),  # more ways to the network
    *("RenderDocument", "BackForwardCache", "IsolateSandboxedIframes", "SpareRendererForSitePerProcess"),
    *("KeepAliveInBrowserMigration", "FetchLaterAPI", "BackgroundResourceFetch"),  # set up for every document
)

SWITCHES = (*_NO_NETWORK, *_LESS_WORK, f"--disable-features={','.join(_DISABLED_FEATURES)}")
#: Of Playwright's own.
UNWANTED_SWITCHES = ("--disable-popup-blocking", "--disable-ipc-flooding-protection")
