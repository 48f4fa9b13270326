def test_argument_of_define_agent_is_still_where_released_programs_find_it(client):
    from fanboard_domain.agents import Agent

    client.define_agent(Agent(name="reviewer", tools=["Read"]))

    assert [(agent.name, agent.tools) for agent in client.agents()] == [("reviewer", ["Read"])]
