from parser import text_signature


def test_copies_of_a_notice_share_a_signature_whatever_they_echo():
    notice = "Sorry, {} was not found. Request {} at 12:0{}."
    signatures = {
        text_signature(notice.format(echo, request, minute), f"https://example.org{path}")
        for minute, (path, echo, request) in enumerate(
            [
                ("/old/prices", "/old/prices", "7f3a"),
                ("/team/", "https://example.org/team/", "90bc"),
                ("/red-shoes", "red-shoes", "11de"),
            ]
        )
    }
    assert len(signatures) == 1


def test_one_other_word_gives_another_signature():
    url = "https://example.org/a"
    assert text_signature("Contains peanuts", url) != text_signature("Contains almonds", url)
