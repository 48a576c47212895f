from scripts.list_programs import PAGE, current_page


def test_the_table_of_programs_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run python scripts/list_programs.py"
