"""A ConnectX entry. Append this to an exported connect_four player: see docs/connectx.md."""

import math

ROWS, COLUMNS, SIMULATIONS = 6, 7, 150
PLAYER = Player()  # noqa: F821


def view(board, mark):
    """What connect_four's `observe` and `legal` give."""
    planes = [cell == own for own in (mark, 3 - mark) for cell in board]
    return {"observation": planes, "action_mask": [cell == 0 for cell in board[:COLUMNS]]}


def drop(board, column, mark):
    """The next board, and whether the move wins."""
    row = max(row for row in range(ROWS) if board[row * COLUMNS + column] == 0)
    board = [*board[: row * COLUMNS + column], mark, *board[row * COLUMNS + column + 1 :]]

    def line(down, across):
        cells = [(row + i * down, column + i * across) for i in range(-3, 4)]
        inside = [y * COLUMNS + x for y, x in cells if 0 <= y < ROWS and 0 <= x < COLUMNS]
        return "".join(str(board[cell]) for cell in inside)

    return board, any(str(mark) * 4 in line(*way) for way in ((0, 1), (1, 0), (1, 1), (1, -1)))


class Node:
    """A position. Its value and its total are for `mark`, who is to move."""

    def __init__(self, board, mark, is_lost=False):
        self.board, self.mark, self.children, self.visits = board, mark, {}, 1
        self.is_over = is_lost or all(board)
        if self.is_over:
            self.value = -1.0 if is_lost else 0.0
        else:
            self.priors, self.value = PLAYER.evaluate("first", view(board, mark))
        self.total = self.value

    def promise(self, column):
        """PUCT, as in AlphaZero. A floor under the priors lets it doubt a network that is sure."""
        child = self.children.get(column)
        mean, visits = (-child.total / child.visits, child.visits) if child else (self.value, 0)
        return mean + 1.5 * (self.priors[column] + 0.1) * math.sqrt(self.visits) / (1 + visits)

    def simulate(self):
        value = self.value
        if not self.is_over:
            column = max((c for c in range(COLUMNS) if not self.board[c]), key=self.promise)
            if column in self.children:
                value = -self.children[column].simulate()
            else:
                board, wins = drop(self.board, column, self.mark)
                self.children[column] = Node(board, 3 - self.mark, wins)
                value = -self.children[column].value
        self.visits, self.total = self.visits + 1, self.total + value
        return value


def agent(observation, configuration):
    root = Node(observation.board, observation.mark)
    for _ in range(SIMULATIONS):
        root.simulate()
    return max(root.children, key=lambda column: root.children[column].visits)
