package gate

func (g *Gate) keepShipping() {}
