import pytest

from thetalab.data.columns.categories import known_spellings


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        (["No", "Yes", "Unsure"], ["Yes", "No", "1", "0"]),
        (["F", "M"], ["true", "F", "1", "0"]),
        (["y", "yes", "no"], ["true", "no", "1", "0"]),
        (["yes", "1", "2"], ["1", "FALSE", "1", "0"]),
    ],
)
def test_a_truth_stands_for_the_one_word_that_it_can_mean_but_a_digit_does_not(known, expected):
    assert known_spellings(["true", "FALSE", "1", "0"], known) == expected
