"""The doubted changes that wait for a person, one at a time."""

from sqlalchemy import func, select

from fanboard_domain.dashboard.tasks import DashboardReview, ShowReview, ShowTask
from store.dashboard import fanouts, task
from store.dashboard.tasks import IS_DOUBTED
from store.db.transaction import Call
from store.work import steering
from store.work.tables import Subtask


def show_review(call: Call, request: ShowReview) -> DashboardReview:
    txn, board_id = call.txn, call.session.board_id
    start = steering.task_of(call, request.task_id).position if request.task_id else 0
    doubted = (Subtask.board_id == board_id) & IS_DOUBTED
    earlier = call.connection.execute(
        select(func.count()).where(doubted, Subtask.position < start)
    ).scalar_one()
    review = DashboardReview(now=txn.now, fanout=fanouts.describe(txn, board_id))
    if waiting := review.fanout.doubted:
        in_order = select(Subtask.id).where(doubted).order_by(Subtask.position).limit(1)
        review.previous, task_id, review.next = (
            call.connection.execute(in_order.offset((earlier + step) % waiting)).scalar_one()
            for step in (-1, 0, 1)
        )
        review.place, review.details = earlier % waiting + 1, task.show_task(call, ShowTask(task_id=task_id))
    return review
