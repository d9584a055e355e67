from swarmprop.cli import main

main()
