from jaql_nav.cli import main

main(prog_name="jaql")
