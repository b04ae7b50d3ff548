from pkgutil import resolve_name

from benchmarks.ablation import CASES, MECHANISMS


def test_each_mechanism_names_a_case_and_something_that_its_patch_changes():
    for case, patches in MECHANISMS.values():
        assert case in CASES
        for name, value in patches.items():
            assert resolve_name(f"pronc_control.auto.{name}") != value
