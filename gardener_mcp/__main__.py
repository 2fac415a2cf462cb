from gardener_mcp.cli.main import main

main()
