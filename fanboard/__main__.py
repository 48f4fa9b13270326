from fanboard.cli import main

main(prog_name="fanboard")
