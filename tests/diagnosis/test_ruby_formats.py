import pytest

from tests.diagnosis.samples import read, stored


def test_rspec_names_every_example_by_its_description():
    assert read(stored("rspec-doc")).test_results == {
        "Cart has discounts": "skipped",
        "Cart is a cart": "passed",
        "Cart#total is zero when empty": "passed",
        "Cart#total counts quantities": "failed",
        "Cart#total without a price is free": "failed",
    }


def test_an_outline_that_holds_other_output_names_no_passing_example():
    log = stored("rspec-doc").replace(b"  is a cart\n", b"  is a cart\n  printed by an example\n")
    assert "passed" not in read(log).test_results.values()


def test_minitest_names_every_test_without_the_number_of_a_spec():
    assert read(stored("minitest-v")).test_results == {
        "Cart#is a cart": "passed",
        "CartTest#test_empty": "passed",
        "CartTest#test_discount": "skipped",
        "CartTest#test_quantity": "failed",
        "CartTest#test_no_price": "failed",
    }


@pytest.mark.parametrize("name", ["rspec", "minitest"])
def test_an_exception_in_a_test_is_placed_where_it_was_raised(name):
    wrong_value, exception = read(stored(name)).failures
    assert (wrong_value.tool, exception.location) == (name, "lib/cart.rb:7")
    assert "15" in wrong_value.message
    assert "key not found: :price" in exception.message


@pytest.mark.parametrize("name", ["rspec-syntax", "rspec-missing-gem", "minitest-syntax", "bundler-missing"])
def test_code_that_does_not_load_blocks_the_tests(name):
    assert read(stored(name), 1).blocked


def test_an_example_that_failed_before_it_got_its_name_has_no_result():
    diagnosis = read(stored("rspec").replace(b"1) Cart#total counts quantities", b"1) Cart#total "))
    assert diagnosis.failures[0].test == "Cart#total"
    assert "Cart#total" not in diagnosis.test_results


def test_an_example_that_ends_the_process_is_missing_from_the_results():
    summary = "Finished in 0.1 seconds (files took 0.1 seconds to load)\n2 examples, 0 failures\n"
    assert read(f"\nCart\n  is a cart\n\n{summary}").test_results == {"Cart is a cart": "passed"}


def test_rspec_s_guesses_at_a_file_name_are_not_the_error():
    log = """\
        An error occurred while loading ./spec/cart_spec.rb. - Did you mean?
                            rspec ./spec/card_spec.rb

        Failure/Error: require "money"

        LoadError:
          cannot load such file -- money
        # ./spec/cart_spec.rb:1:in `<top (required)>'
    """
    assert read(log, 1).failures[0].message == "LoadError:\ncannot load such file -- money"


def test_test_unit_puts_a_message_of_several_lines_below_its_heading():
    ruler = "=" * 79
    log = f"{ruler}\nError: test_sum(CartTest):\n  NameError: no sum\n  Did you mean?\nlib/a.rb:3:in `f'\n{ruler}\n"
    [failure] = read(log, 1).failures
    assert (failure.test, failure.location) == ("CartTest#test_sum", "lib/a.rb:3")
    assert failure.message == "NameError: no sum\nDid you mean?"
