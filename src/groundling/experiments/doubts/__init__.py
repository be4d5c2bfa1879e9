"""Whether wrong answers are doubted and right ones left alone, and what wear costs a picture."""
