from pytest_toolspec.cli import main

main(prog_name="toolspec")
